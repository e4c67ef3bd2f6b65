"""Feishu, and Lark, which is the same service at another address."""
