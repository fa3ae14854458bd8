# Keep a confident country for each city without one, in place of those kept before.
# They are reified in the graph kb:predictions, so no query or model takes them for facts.
PREFIX kb: <urn:kbsparql:>
PREFIX ex: <http://example.org/>
PREFIX rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#>

DROP SILENT GRAPH kb:predictions ;

INSERT {
  GRAPH kb:predictions {
    ?statement a rdf:Statement ;
      rdf:subject ?city ; rdf:predicate ex:inCountry ; rdf:object ?country ;
      kb:confidence ?confidence ; kb:evidence ?evidence .
  }
}
WHERE {
  ?city a ex:City .
  FILTER NOT EXISTS { ?city ex:inCountry ?any }
  BIND(kb:object(?city, ex:inCountry) AS ?country)
  BIND(kb:confidence(?city, ex:inCountry, ?country) AS ?confidence)
  BIND(kb:explain(?city, ex:inCountry, ?country) AS ?evidence)
  BIND(SHA256(CONCAT(STR(?city), " ", STR(ex:inCountry), " ", STR(?country))) AS ?id)
  BIND(IRI(CONCAT(STR(kb:predictions), ":", ?id)) AS ?statement)
  FILTER(?confidence >= 0.5)
}
