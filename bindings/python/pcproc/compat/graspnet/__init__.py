"""The native modules of VoteNet and GraspNet."""
