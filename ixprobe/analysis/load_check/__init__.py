"""Will this file load?"""
