"""`python -m v2v_llm_ros` is the `v2v-llm` command."""

import sys

from v2v_llm_ros.cli.main import main

sys.exit(main())
