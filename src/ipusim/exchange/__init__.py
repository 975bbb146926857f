"""Plans the timed rows that move words between tiles."""

from ipusim.exchange.messages import Message, PlanError
from ipusim.exchange.planner import Plan, plan

__all__ = ["Message", "Plan", "PlanError", "plan"]
