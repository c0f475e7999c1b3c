"""The deal being edited, its pins, and what a buyer may see of it. Nothing here imports Streamlit."""
