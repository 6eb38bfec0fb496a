-- Edits the open template as a user would, and prints what Neovim then holds. It saves nothing.
local function rules()
  return vim.tbl_map(function(each) return each.code end, vim.diagnostic.get(0))
end

local function await(what, condition)
  assert(vim.wait(20000, condition, 20), "Neovim never got " .. what)
end

vim.cmd.edit(arg[1])
local line = vim.fn.search("api.example.com")
await("a server", function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)

vim.cmd("normal! yyp$")
await("a finding", function() return #rules() > 0 end)
local finding = vim.diagnostic.get(0)[1]
local marked = vim.api.nvim_buf_get_text(0, finding.lnum, finding.col, finding.end_lnum, finding.end_col, {})

local hover = vim.lsp.buf_request_sync(0, "textDocument/hover", vim.lsp.util.make_position_params(0, "utf-16"), 20000)

vim.lsp.buf.code_action({ apply = true })
await("the fix", function() return #rules() == 0 end)

io.write(vim.json.encode({
  rule = finding.code,
  linesBelow = finding.lnum + 1 - line,
  marked = marked[1],
  hover = select(2, next(hover)).result.contents.value,
  lines = vim.api.nvim_buf_get_lines(0, 0, -1, true),
}))
