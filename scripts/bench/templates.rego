# The six kinds of planted fault that show within one file.
package main

deny contains "schema-invalid-value" if is_string(input.compute.timeoutSeconds)

deny contains "capability-forbidden" if "SYS_ADMIN" in input.trustEnvelope.capAdd

deny contains "id-mismatch" if not endswith(data.conftest.file.dir, concat("", ["/", input.id]))

deny contains "schema-unknown-key" if "alowRoot" in object.keys(input.trustEnvelope)

deny contains "tool-version-range" if {
	some tool in input.preinstalledTools
	not regex.match(`\d`, object.get(tool, "version", "0"))
}

deny contains "schema-missing-key" if not input.description
