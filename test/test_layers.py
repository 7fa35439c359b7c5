import ast

from builders import ROOT

# Each may import only those before it.
LAYERS = """errors limits resources process settings devices compiled int8 weight_files
geometry perception features datasets simulation fusion planning coalition baselines
reasoning advice paper view assembly evaluation training msg srv nodes bench cli
__main__""".split()  # noqa: SIM905


def test_imports_follow_the_data_and_only_the_nodes_need_ros():
    for path in (ROOT / "v2v_llm_ros").rglob("*.py"):
        layer = path.relative_to(ROOT).parts[1].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in node.names:
                    top, *rest = f"{getattr(node, 'module', '')}.{name.name}".lstrip(".").split(".")
                    if top == "v2v_llm_ros":
                        assert LAYERS.index(rest[0]) <= LAYERS.index(layer), (path, rest)
                    assert top != "rclpy" or layer in ("nodes", "bench"), path
