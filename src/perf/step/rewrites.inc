// Each technique is one rewrite of a step, in a file of its own. They are applied in this order.
ADVISOR_REWRITE(unfuse_attention)
ADVISOR_REWRITE(add_adapters)
ADVISOR_REWRITE(recompute_blocks)
ADVISOR_REWRITE(add_model_state)
ADVISOR_REWRITE(share_among_ranks)
