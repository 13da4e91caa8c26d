"""Output formats: terminal text, Markdown, HTML, JSON and CI annotations.

A command's view describes its output as a list of blocks: headings, lines, tables and trees (`document`).
`terminal`, `markdown` and `page` (HTML) each render such a list, and escape the text for their format.
`problems` makes the blocks for problems, and `wrapping` fits text to 80 columns. `json_text` and `annotations`
(GitHub and SARIF) work from a result directly. `progress_line` shows progress on stderr.
"""
