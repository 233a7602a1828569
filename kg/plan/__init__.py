"""The planner: G_global, what a route costs, and the search for the cheapest."""
