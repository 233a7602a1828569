"""`segue graph build`: from ConceptNet, WordNet and word vectors to a compiled graph."""
