"""The systems: the ways of steering that can be chatted with and compared."""

SYSTEMS = {
    "topkg": "the full model",
    "no-ppo": "before PPO",
    "no-plan": "no plan",
    "route": "the cheapest route",
    "greedy": "ever nearer",
    "gpt2": "no graph",
    "blurt": "says it at once",
    "prompted": "SmolLM2, told to steer",
}
DEFAULT = "topkg"
