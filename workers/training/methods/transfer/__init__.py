"""The two linear transfer methods, HTL-CD and JDA. docs/transfer.md says where they depart from their papers."""
