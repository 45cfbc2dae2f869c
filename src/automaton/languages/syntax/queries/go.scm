[(source_file) (block) (statement_list)] @block
(composite_literal type: [(slice_type) (array_type) (implicit_length_array_type) (map_type)]
  body: (_) @table)
(import_declaration) @import
(function_declaration name: (_) @binds body: (_) @apart)
(method_declaration body: (_) @apart)
(func_literal body: (_) @apart)
(short_var_declaration left: (expression_list (_) @binds))
(assignment_statement left: (expression_list (_) @binds))
(var_spec name: (_) @binds)
[(return_statement) (break_statement) (continue_statement) (goto_statement)] @jump
