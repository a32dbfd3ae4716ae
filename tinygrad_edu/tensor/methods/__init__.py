"""Tensor's methods, by topic. Each topic is a class that builds on `Base` alone, and `Tensor` joins them all."""
