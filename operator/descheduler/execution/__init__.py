"""Carries out a Plan: pacing, re-checking, following replacements and backing off."""
