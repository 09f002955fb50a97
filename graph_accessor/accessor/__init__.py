"""The methods of `.causal`, grouped by subject. Each delegates to its subpackage."""
