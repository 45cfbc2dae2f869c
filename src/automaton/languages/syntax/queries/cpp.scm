[(declaration_list) (field_declaration_list)] @block
[(field_declaration_list) (lambda_expression)] @apart
