"""The Evidence page's panels."""
