"""What a buyer is told about a sized deal, on the page, in the PDF and in the Word file alike."""
