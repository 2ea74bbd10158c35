"""What else, besides the objective, could have decided the verdict. The worst finding of each id is its challenge."""
