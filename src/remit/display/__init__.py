"""How values are worded for people, in English and Chinese. The terminal, the web and the channels all use it."""
