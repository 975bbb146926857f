"""Tensors and views, compute sets and programs: a description, with no simulation in it."""

from ipusim.graph.compute import ComputeSet, VertexInstance
from ipusim.graph.graph import Graph
from ipusim.graph.tensor import Tensor, concat

__all__ = ["ComputeSet", "Graph", "Tensor", "VertexInstance", "concat"]
