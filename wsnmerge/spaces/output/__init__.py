"""A space as text, JSON, a map, a picture or an estimator. Its methods call these, so none imports it."""
