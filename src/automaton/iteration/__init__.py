"""The steps of one try: admission, choosing the work, and making and judging a candidate."""
