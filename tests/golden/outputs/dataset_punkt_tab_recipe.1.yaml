source:
- https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/tokenizers/punkt_tab.zip
- e57f64187974277726a3417ca6f181ec5403676c717672eef6a748a7b20e0106
