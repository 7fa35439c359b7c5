"""The graph's names. They are relative, so that a namespace moves a whole fleet."""

FEATURES, MARKERS = "v2v/features", "v2v/markers"
BEACONS, COALITIONS = "v2v/beacons", "v2v/coalitions"
CLICKED_POINT, DIAGNOSTICS, CLOCK = "clicked_point", "/diagnostics", "/clock"


def service(name: str, served: str = "") -> str:
    """Under `v2v`, or under the vehicle that a decentralised node serves."""
    return f"{served or 'v2v'}/{name}"


def trajectory(vehicle: str) -> str:
    return f"{vehicle}/trajectory"


def plan_status(vehicle: str) -> str:
    return f"{vehicle}/plan_status"


def route(vehicle: str) -> str:
    return f"{vehicle}/route"


def view_cloud(vehicle: str) -> str:
    return f"{vehicle}/view_cloud"
