"""Region adjacency graphs, and the steps that merge their nodes.

Nodes and edges are numbered by int32 arrays, and their values are planar float32. A merge is given as
`groups`: the new node that each old one joins.
"""

from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import kernel

u32 = np.uint32  # spares Numba its checks for negative indices


class Edges(NamedTuple):
    first: np.ndarray
    second: np.ndarray

    def merged(self, groups: np.ndarray, count: int) -> tuple["Edges", np.ndarray]:
        """The edges between `count` groups, and which of them each edge became (-1 inside a group)."""
        table = np.empty((4, len(self.first)), np.int32)
        found = _merge_edges(*self, groups, np.full(count, -1, np.int32), table)
        return Edges(*table[:2, :found]), table[2]

    def cheapest(self, costs: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
        """Each node's neighbour along its cheapest edge (itself if it has none), and that edge's cost."""
        targets, lowest = np.arange(nodes, dtype=np.int32), np.full(nodes, np.inf, np.float32)
        _find_cheapest(*self, costs, targets, lowest)
        return targets, lowest

    def partners(self, offered: np.ndarray, costs: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each node's partner, or itself, from the `offered` edges, best first; and that edge's cost.

        A node has one partner, and any number of far smaller ones, which hardly change its appearance.
        """
        targets, paid = np.arange(len(sizes), dtype=np.int32), np.zeros(len(sizes), np.float32)
        _pair_up(self.first[offered], self.second[offered], costs[offered], sizes, targets, paid)
        return targets, paid


def groups_from(targets: np.ndarray) -> tuple[np.ndarray, int]:
    """The groups, and their count, when every node joins its target. Loops are of one node or two."""
    groups = np.full(len(targets), -1, np.int32)
    return groups, _follow(targets, groups)


def group_sums(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """(d, count) sums of (d, n) values. Those in group -1 are dropped."""
    sums = np.zeros_like(values, np.float32, shape=(len(values), count))  # in the same memory order
    _add_up(values, groups, sums)
    return sums


@kernel
def _merge_edges(
    old_first: np.ndarray, old_second: np.ndarray, groups: np.ndarray, latest: np.ndarray, table: np.ndarray
) -> int:
    first, second, became, earlier = table[0], table[1], table[2], table[3]
    # Each group has a linked list of its edges to lower groups, which is short where the graph is planar.
    found = 0
    for edge in range(old_first.size):
        one, other = groups[u32(old_first[edge])], groups[u32(old_second[edge])]
        low, high = (one, other) if one < other else (other, one)
        known = -1
        if low != high:
            known = latest[u32(high)]
            while known >= 0 and first[u32(known)] != low:
                known = earlier[u32(known)]
            if known < 0:
                first[found], second[found], earlier[found] = low, high, latest[u32(high)]
                latest[u32(high)] = known = found
                found += 1
        became[edge] = known
    return found


@kernel
def _find_cheapest(
    first: np.ndarray, second: np.ndarray, costs: np.ndarray, targets: np.ndarray, lowest: np.ndarray
) -> None:
    # Ties go to the earlier edge at both ends, so no loop is longer than two.
    for edge in range(costs.size):
        one, other, cost = u32(first[edge]), u32(second[edge]), costs[edge]
        targets[one] += (cost < lowest[one]) * (second[edge] - targets[one])
        targets[other] += (cost < lowest[other]) * (first[edge] - targets[other])
        lowest[one], lowest[other] = min(lowest[one], cost), min(lowest[other], cost)


@kernel
def _pair_up(
    first: np.ndarray,
    second: np.ndarray,
    costs: np.ndarray,
    sizes: np.ndarray,
    targets: np.ndarray,
    paid: np.ndarray,
) -> None:
    for edge in range(first.size):
        one, other = u32(first[edge]), u32(second[edge])
        small, large = (other, one) if sizes[one] > sizes[other] else (one, other)
        if targets[small] == small:
            if targets[large] == large:
                targets[large], paid[large] = small, costs[edge]
            elif 16 * sizes[small] >= sizes[large]:
                continue
            targets[small], paid[small] = large, costs[edge]


@kernel
def _follow(targets: np.ndarray, groups: np.ndarray) -> int:
    count = 0
    for node in range(targets.size):
        is_root = (targets[u32(targets[node])] == node) & (node <= targets[node])
        groups[node] = is_root * (count + 1) - 1
        count += is_root
    for node in range(targets.size):
        end = u32(node)
        while groups[end] < 0:
            end = u32(targets[end])
        groups[node] = groups[end]
    return count


@kernel
def _add_up(values: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> None:
    for member in range(groups.size):
        group = groups[member]
        if group >= 0:
            for row in range(values.shape[0]):
                sums[row, u32(group)] += values[row, member]
