"""Isotonic distributional regression under a partial order.

The fit to an event is optimal if it keeps the order, and if within each block of equal fit the
residuals can flow up the order from the nodes that have too much to those that have too little.
Where they cannot, a minimum cut splits the block. As the threshold falls the cases become events
one by one, and only the blocks near the new event are solved again, starting from their old flow.
"""

import heapq
from typing import NamedTuple

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled


class Graph(NamedTuple):
    """The arcs of a node run from `start` to `stop`. Each pair of the order gives two arcs."""

    start: Array
    stop: Array
    # The node that the arc leads to.
    head: Array
    # The number of its pair if it leads up the order, and that number's complement if down.
    pair: Array


class Fit(NamedTuple):
    """By node, except for the `flow` up each pair."""

    events: Array
    weights: Array
    value: Array
    # The next node in the ring that makes up its block.
    ring: Array
    # What flows out of it, less what flows in.
    outflow: Array
    flow: Array


def partial_order_loss(node: Array, y: Array, weights: Array, lower: Array, upper: Array) -> float:
    """The weighted sum of the fit's CRPS, for outcomes that fall. The pairs give the order."""
    totals = np.bincount(node, weights)
    n, numbers = len(totals), np.arange(len(lower), dtype=np.int32)
    up, down = np.bincount(lower, minlength=n), np.bincount(upper, minlength=n)
    # A node's arcs up come first.
    arcs, stop = np.argsort(np.append(lower, upper), kind="stable"), np.cumsum(up + down)
    heads, pairs = np.append(upper, lower)[arcs], np.append(numbers, ~numbers)[arcs]
    del arcs
    graph = Graph(stop - up - down, stop, heads, pairs)
    local = Graph(graph.start, stop.copy(), heads.copy(), pairs.copy())
    fit = Fit(np.zeros(n), totals, np.zeros(n), np.arange(n), np.zeros(n), np.zeros(len(lower)))
    return _loss(graph, stop - down, local, fit, node, y, weights)


@compiled
def _loss(
    graph: Graph, first_down: Array, local: Graph, fit: Fit, node: Array, y: Array, weights: Array
) -> float:
    n = len(fit.value)
    chosen, is_chosen, loss = np.empty(n, np.intp), np.zeros(n, np.bool_), 0.0
    for case in range(len(y) - 1):
        fit.events[node[case]] += weights[case]
        # NumPy's scalars, here and below, spare numba a second compilation for a literal.
        count = _choose_block(fit, node[case], chosen, is_chosen, np.intp(0))  # type: ignore[arg-type]
        solved = 0
        while solved < count:
            _solve(graph, local, fit, chosen[:count], is_chosen)
            solved = count
            count = _choose_violators(graph, first_down, fit, chosen, is_chosen, count)
        for one in chosen[:count]:
            is_chosen[one] = False
        if y[case + 1] < y[case]:
            brier = 0.0
            for one in range(n):
                brier += fit.events[one] * (1 - fit.value[one])
            loss += (y[case] - y[case + 1]) * brier
    return loss


@compiled
def _choose_block(fit: Fit, node: int, chosen: Array, is_chosen: Array, count: int) -> int:
    while not is_chosen[node]:
        chosen[count], is_chosen[node] = node, True
        node, count = fit.ring[node], count + 1
    return count


@compiled
def _choose_violators(
    graph: Graph, first_down: Array, fit: Fit, chosen: Array, is_chosen: Array, count: int
) -> int:
    """Add blocks that lie above a chosen node but have a lower fit.

    Fits never fall, so no block below can be in the way. Any one violator would do. Taking the
    lowest first, for as long as pooling would take them in, guesses well which ones are needed.
    """
    waiting, highest = [(0.0, 0)][:0], -1  # which gives numba the type
    for node in chosen[:count]:
        before = len(waiting)
        _note_violators(graph, first_down, fit, node, fit.value[node], is_chosen, waiting)
        if len(waiting) > before and (highest < 0 or fit.value[node] > fit.value[highest]):
            highest = node
    if highest < 0:
        return count
    events, weight = _block_totals(fit, highest)
    height = fit.value[highest]
    while waiting and waiting[0][0] < height:
        first, before = heapq.heappop(waiting)[1], count
        if is_chosen[first]:
            continue
        count = _choose_block(fit, first, chosen, is_chosen, count)
        more_events, more_weight = _block_totals(fit, first)
        events, weight = events + more_events, weight + more_weight
        height = events / weight
        for node in chosen[before:count]:
            _note_violators(graph, first_down, fit, node, height, is_chosen, waiting)
    return count


@compiled
def _note_violators(
    graph: Graph,
    first_down: Array,
    fit: Fit,
    node: int,
    height: float,
    is_chosen: Array,
    waiting: list[tuple[float, int]],
) -> None:
    for head in graph.head[graph.start[node] : first_down[node]]:
        if fit.value[head] < height and not is_chosen[head]:
            heapq.heappush(waiting, (fit.value[head], np.int64(head)))  # type: ignore[misc]


@compiled
def _block_totals(fit: Fit, first: int) -> tuple[float, float]:
    events, weight, node = fit.events[first], fit.weights[first], fit.ring[first]
    while node != first:
        events, weight, node = events + fit.events[node], weight + fit.weights[node], fit.ring[node]
    return events, weight


@compiled
def _solve(graph: Graph, local: Graph, fit: Fit, nodes: Array, is_chosen: Array) -> None:
    """Fit these nodes as if there were no others. `local` is room for the arcs among them."""
    _keep_arcs(graph, local, nodes, is_chosen, np.bool_(True))  # type: ignore[arg-type]
    n = len(fit.value)
    excess, depth, side = np.empty(n), np.empty(n, np.intp), np.empty(n, np.bool_)
    parts = [nodes]
    while parts:
        part = parts.pop()
        mean = _mean(fit, part)
        for node in part:
            excess[node] = fit.events[node] - mean * fit.weights[node] - fit.outflow[node]
            if abs(excess[node]) < 1e-13 * fit.weights[node]:  # rounding
                excess[node] = 0.0
        while _find_depths(local, fit, part, excess, depth):
            _send(local, fit, part, excess, depth)
        # What the excess that is left can still reach is the upper side of a minimum cut.
        n_above, has_deficit = 0, False
        for place, node in enumerate(part):
            side[node], has_deficit = depth[node] >= 0, has_deficit or excess[node] < 0
            if side[node]:
                part[place], part[n_above] = part[n_above], node
                n_above += 1
        if not (n_above and has_deficit):
            _form_blocks(local, fit, part, depth)
            continue
        for half in (part[:n_above], part[n_above:]):
            parts.append(half)
            _keep_arcs(local, local, half, side, side[half[0]])


@compiled
def _mean(fit: Fit, nodes: Array) -> float:
    events = weight = 0.0
    for node in nodes:
        events, weight = events + fit.events[node], weight + fit.weights[node]
    return min(events / weight, 1.0)


@compiled
def _keep_arcs(graph: Graph, kept: Graph, nodes: Array, side: Array, wanted: bool) -> None:
    head, pair, kept_head, kept_pair = graph.head, graph.pair, kept.head, kept.pair
    for node in nodes:
        stop = graph.start[node]
        for arc in range(graph.start[node], graph.stop[node]):
            kept_head[stop], kept_pair[stop] = head[arc], pair[arc]
            stop += side[head[arc]] == wanted
        kept.stop[node] = stop


@compiled
def _find_depths(graph: Graph, fit: Fit, nodes: Array, excess: Array, depth: Array) -> bool:
    """How many arcs with room each node is from an excess, or -1; and if any has a deficit."""
    start, stop, heads, pairs = graph
    queue, count, flow = np.empty(len(nodes), np.intp), 0, fit.flow
    for node in nodes:
        depth[node] = -1
        if excess[node] > 0:
            queue[count], depth[node] = node, 0
            count += 1
    place, found = 0, False
    while place < count:
        node, place = queue[place], place + 1
        found |= excess[node] < 0
        for arc in range(start[node], stop[node]):
            if depth[heads[arc]] < 0 and (pairs[arc] >= 0 or flow[~pairs[arc]] > 0):
                queue[count], depth[heads[arc]] = heads[arc], depth[node] + 1
                count += 1
    return found


@compiled
def _send(graph: Graph, fit: Fit, nodes: Array, excess: Array, depth: Array) -> None:
    """A phase of Dinic's method: carry each excess ever deeper, and bring back what is not used."""
    start, stop, heads, pairs = graph
    flow, outflow, next_arc = fit.flow, fit.outflow, np.empty(len(start), np.intp)
    path, given, held = np.empty(len(nodes), np.intp), np.empty(len(nodes)), np.empty(len(nodes))
    for node in nodes:
        next_arc[node] = start[node]
    for source in nodes:
        if depth[source] != 0:
            continue
        top, path[0], held[0] = 0, source, excess[source]
        while True:
            node = path[top]
            arc = next_arc[node]
            while held[top] > 0 and arc < stop[node]:
                if depth[heads[arc]] == top + 1 and (pairs[arc] >= 0 or flow[~pairs[arc]] > 0):
                    break
                arc += 1
            next_arc[node] = arc
            if held[top] > 0 and arc < stop[node]:
                amount = held[top] if pairs[arc] >= 0 else min(held[top], flow[~pairs[arc]])
                used = min(amount, -excess[heads[arc]])
                excess[heads[arc]] += used
                held[top] -= amount
                top += 1
                path[top], given[top], held[top] = heads[arc], amount, amount - used
            elif top:
                sent, unused = given[top] - held[top], held[top]
                top -= 1
                pair = pairs[next_arc[path[top]]]
                flow[pair if pair >= 0 else ~pair] += sent if pair >= 0 else -sent
                outflow[path[top]] += sent
                outflow[node] -= sent
                held[top] += unused
                next_arc[path[top]] += unused > 0
            else:
                excess[source] = held[0]
                break


@compiled
def _form_blocks(graph: Graph, fit: Fit, nodes: Array, is_placed: Array) -> None:
    """Nodes that a flow joins are one block. Small blocks keep the next change small."""
    start, stop, heads, pairs = graph
    queue, flow = np.empty(len(nodes), np.intp), fit.flow
    for node in nodes:
        is_placed[node] = 0
    for first in nodes:
        if is_placed[first]:
            continue
        queue[0], is_placed[first], count, place = first, 1, 1, 0
        while place < count:
            node, place = queue[place], place + 1
            for arc in range(start[node], stop[node]):
                if not is_placed[heads[arc]] and flow[max(pairs[arc], ~pairs[arc])] > 0:
                    queue[count], is_placed[heads[arc]] = heads[arc], 1
                    count += 1
        mean = _mean(fit, queue[:count])
        for place in range(count):
            fit.value[queue[place]] = mean
            fit.ring[queue[place]] = queue[(place + 1) % count]
