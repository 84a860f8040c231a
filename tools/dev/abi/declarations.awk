# SPDX-License-Identifier: GPL-2.0-only
#
# Turns a header with no comments and no directives into one line for each of:
#
#	enum TAG NAME
#	member TAG DECLARATION
#	function DECLARATION
#
# It knows only as much C as our headers use, and stops at anything else.

function tidy(text)
{
	gsub(/[ \t\n]+/, " ", text)
	gsub(/^ | $/, "", text)
	return text
}

# The names of parameters are no part of an interface.
function unnamed(text,	head, tail)
{
	if (!match(text, /\([^(]*\)$/))
		return text
	head = substr(text, 1, RSTART)
	tail = substr(text, RSTART + 1)
	gsub(/ [a-z_0-9]+,/, ",", tail)
	gsub(/\*[a-z_0-9]+,/, "*,", tail)
	sub(/ [a-z_0-9]+\)/, ")", tail)
	sub(/\*[a-z_0-9]+\)/, "*)", tail)
	return head tail
}

function block(head, body,	n, i, parts, words)
{
	split(head, words, " ")
	n = split(body, parts, words[1] == "enum" ? "," : ";")
	if (words[1] == "static") {
		sub(/^static inline /, "", head)
		print "function", unnamed(head)
	} else if (words[1] == "enum" || words[1] == "struct") {
		for (i = 1; i <= n; i++) {
			sub(/=.*/, "", parts[i])
			if (tidy(parts[i]) != "")
				print words[1] == "enum" ? "enum" : "member", words[2],
				      unnamed(tidy(parts[i]))
		}
	} else {
		print "cannot parse: " head >"/dev/stderr"
		exit 1
	}
}

{
	text = text $0 "\n"
}

END {
	while (match(text, /[;{]/)) {
		head = tidy(substr(text, 1, RSTART - 1))
		opens = substr(text, RSTART, 1) == "{"
		text = substr(text, RSTART + 1)
		if (opens) {
			block(head, substr(text, 1, index(text, "}") - 1))
			text = substr(text, index(text, "}") + 1)
		} else if (head ~ /\(/) {
			print "function", unnamed(head)
		}
	}
}
