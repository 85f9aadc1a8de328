"""Joins what a query's words found with what its meaning found."""

from dataclasses import dataclass

from .candidates import Scores

# The weight of meaning when every word of the query occurs in the corpus, and when none does.
_LEAST_WEIGHT, _MOST_WEIGHT = 0.3, 0.95
# Any two texts are a little alike. Below this cosine, a passage is no hit.
_UNRELATED = 0.25


@dataclass
class Neighbours:
    """The passages nearest to a query's vector."""

    similarities: Scores
    # The share of the searched passages that have a vector yet.
    completeness: float


def fuse(lexical: Scores, neighbours: Neighbours, known_share: float) -> Scores:
    """Scores on the scale of `lexical`, where the best of all shards has 1."""
    near = {place: cosine for place, cosine in neighbours.similarities.items() if cosine > _UNRELATED}
    if not near:
        return lexical
    nearest, floor = max(near.values()), _UNRELATED
    if len(near) == len(neighbours.similarities) >= 20:
        floor = min(near.values()) - 0.01
    # Half a base's vectors must not lift that half above the other where words can decide.
    weight = known_share * _LEAST_WEIGHT * neighbours.completeness + (1 - known_share) * _MOST_WEIGHT
    best_lexical = max(lexical.values(), default=0.0)
    fused = {place: (1 - weight) * score / best_lexical for place, score in lexical.items()}
    for place, cosine in near.items():
        fused[place] = fused.get(place, 0.0) + weight * (cosine - floor) / (nearest - floor)
    scale = max(best_lexical, nearest) / max(fused.values())
    return {place: score * scale for place, score in fused.items()}
