"""The scores of a fit, and the decision made from them."""
