"""A cost of your own: keep the tool at least 35 cm above the table until it is nearly over its goal."""


def keep_high(arm):
    still_to_go = (arm.tool_position - arm.goal)[:, :2].norm(dim=1)
    floor = (arm.goal[2] + 2 * still_to_go).clamp(max=0.35)
    return ((floor - arm.tool_position[:, 2]).relu() / 0.05).square()
