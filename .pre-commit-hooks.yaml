- id: kbsparql-validate
  name: kbsparql validate
  description: Refuses a commit that adds an improbable triple to the graph.
  language: python
  entry: kbsparql validate --staged
  # Git pathspecs of the files that form the graph, then any options.
  args: ["*.ttl", "*.nt", "*.nq", "*.trig", "*.n3", "*.rdf", "*.owl", "*.jsonld"]
  files: (?i)\.(ttl|nt|nq|trig|n3|rdfs?|owl|xml|json|jsonld|tsv|csv|txt)(\.(gz|bz2|xz))?$
  # The whole graph is needed, and not only the files that changed.
  pass_filenames: false
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
