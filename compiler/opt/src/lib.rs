//! Internal to Heddle: analyses, scalar passes and the vectorizer.
