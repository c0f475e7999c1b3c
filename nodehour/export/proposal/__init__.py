"""The proposal as a document: its blocks, and the Typst templates that lay them out."""
