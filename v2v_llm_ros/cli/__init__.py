"""The `v2v-llm` command. Each subcommand imports what it needs only when it runs."""
