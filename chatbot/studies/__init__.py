"""Rating studies: TopKG's human evaluation, from making a study to its report."""
