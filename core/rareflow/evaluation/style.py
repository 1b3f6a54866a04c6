"""How figures look, in the window, on a terminal and in the report."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
GREY = "#999999"


def cell_text(cell: object) -> str:
    if isinstance(cell, int | float):
        return f"{cell:,.3f}" if isinstance(cell, float) else f"{cell:,}"
    return "" if cell is None else str(cell)
