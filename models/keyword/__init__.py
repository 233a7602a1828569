"""The keyword model: TopKG's local model, which PPO and ADML then tune."""
