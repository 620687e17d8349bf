"""The posterior over models: enumerated, or sampled with delayed acceptance."""
