"""One-to-one matching among a few candidate pairs."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from v2v_llm_ros.compiled import Indices, Table, Vector, compiled


@compiled
def _contest(
    count: int, rows: Indices, columns: Indices, costs: Vector, limit: float
) -> tuple[Indices, Table, Indices, Indices]:
    """Settles the pairs that have no rival. The rest make a table, with each line's name."""
    width = 0
    for column in columns:
        width = max(width, column + 1)
    row_bids, column_bids = np.zeros(count, np.int64), np.zeros(width, np.int64)
    for k in range(len(costs)):
        row_bids[rows[k]] += costs[k] < limit
        column_bids[columns[k]] += costs[k] < limit
    partners, row_slots, column_slots = np.full(count, -1), np.full(count, -1), np.full(width, -1)
    row_names, column_names = np.zeros(count, np.int64), np.zeros(width, np.int64)
    tall = wide = 0
    for k in range(len(costs)):
        row, column = rows[k], columns[k]
        if costs[k] < limit and row_bids[row] == column_bids[column] == 1:
            partners[row] = column
        elif costs[k] < limit:
            if row_slots[row] < 0:
                row_slots[row], row_names[tall], tall = tall, row, tall + 1
            if column_slots[column] < 0:
                column_slots[column], column_names[wide], wide = wide, column, wide + 1
    table = np.full(tall * wide, limit).reshape(tall, wide)
    for k in range(len(costs)):
        if costs[k] < limit and row_slots[rows[k]] >= 0:
            table[row_slots[rows[k]], column_slots[columns[k]]] = costs[k]
    return partners, table, row_names, column_names


def pair_up(
    count: int, rows: np.ndarray, columns: np.ndarray, costs: np.ndarray, limit: float
) -> np.ndarray:
    """The column for each of `count` rows, or -1: the cheapest choice of pairs under `limit`."""
    partners, table, row_names, column_names = _contest(count, rows, columns, costs, limit)
    if table.size:
        i, j = linear_sum_assignment(table)
        partners[row_names[i]] = np.where(table[i, j] < limit, column_names[j], -1)
    return partners
