"""python recipes/nemo/train.py recipes/nemo/small.yaml [KEY=VALUE ...]"""

import sys

from earmark_nemo.recipe import train

if __name__ == "__main__":
    train(sys.argv[1], sys.argv[2:])
