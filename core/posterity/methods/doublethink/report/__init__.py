"""From a posterior to the result: odds, P-values, effects and the list of discoveries."""
