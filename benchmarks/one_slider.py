"""The least that a Streamlit page can do under a slider."""

import streamlit as st

st.metric("Twice", 2 * st.slider("Value", 0, 100, 0, key="value/slider"))
