def keep_high(arm):
    """Carry the tool 40 cm above the table, and come down only near the goal."""
    still_to_go = (arm.tool_position - arm.goal)[:, :2].norm(dim=1)
    floor = (arm.goal[2] + 2 * (still_to_go - 0.02)).clamp(max=0.4)
    return ((floor - arm.tool_position[:, 2]).relu() / 0.05).square()
