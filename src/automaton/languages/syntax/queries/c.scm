[(translation_unit) (compound_statement) (preproc_ifdef) (preproc_if)] @block
(initializer_list) @table
(function_definition declarator: (_) @binds body: (_) @apart)
(init_declarator declarator: (_) @binds)
(assignment_expression left: (_) @binds operator: "=")
(preproc_def name: (_) @binds)
(preproc_function_def name: (_) @binds)
[(return_statement) (break_statement) (continue_statement) (goto_statement)] @jump
