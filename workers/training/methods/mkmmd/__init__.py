"""The MK-MMD network."""
