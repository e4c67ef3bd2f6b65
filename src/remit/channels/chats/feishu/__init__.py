"""Feishu, and Lark, which is the same service at another address."""

from remit.channels.chats.feishu.channel import FeishuChannel

__all__ = ["FeishuChannel"]
