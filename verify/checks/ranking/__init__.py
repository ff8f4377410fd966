"""Which of many candidates fits a client best?"""
