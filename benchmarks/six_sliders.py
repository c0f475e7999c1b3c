"""What Streamlit alone takes for a small sizing page: six inputs and four figures, with nothing worked out."""

import streamlit as st

left, right = st.columns([1, 2])
figures = right.grid(4)
values = []
for place in range(6):
    row = left.container(horizontal=True)
    values.append(
        row.slider(f"Input {place}", 0, 100, help="Its help.", key=f"other {place}" if place else "value/slider")
    )
    row.text_input(f"Input {place}, typed", str(values[-1]), label_visibility="collapsed", width=84)
for place in range(4):
    figures.metric(f"Figure {place}", values[0] + place, help="Its working.", border=True)
