"""What StableHLO says of devices outside its ops: meshes, and the shardings of its signature."""

from command import BACKENDS, CommandTest

SHARDY = 'sdy.sharding = #sdy.sharding<@grid, [{"%s"}]>'
GRID = 'sdy.mesh @grid = <["x"=2, "y"=2]>'
REGION = """module @sums {
  sdy.mesh @grid = <["x"=2, "y"=2]>
  func.func @main(%whole: tensor<4xf32>) -> tensor<2xf32> {
    %0 = sdy.manual_computation(%whole) in_shardings=[<@grid, [{"x", "y"}]>]
        out_shardings=[<@grid, [{"x"}]>] manual_axes={"x", "y"} (%piece: tensor<1xf32>) {
      %1 = "stablehlo.all_reduce"(%piece) <{use_global_device_ids,
          replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>,
          channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>}> ({
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %sum = stablehlo.add %a, %b : tensor<f32>
        stablehlo.return %sum : tensor<f32>
      }) : (tensor<1xf32>) -> tensor<1xf32>
      sdy.return %1 : tensor<1xf32>
    } : (tensor<4xf32>) -> tensor<2xf32>
    return %0 : tensor<2xf32>
  }
}"""
X = "--input=f32[4] {1, 2, 30, 40}"
SUMS = "f32[2] {3, 70}\n"
PIECE = """HloModule piece, num_partitions=4
    e { id = u32[] partition-id()  ROOT y = f32[2] negate(f32[2] parameter(0)) }"""
NEGATE = "%y = stablehlo.negate %x : tensor<4xf32>"


def pretty(argument, result):
    return f"""module {{ {GRID}
      func.func @main(%x: tensor<4xf32> {{{argument}}}) -> (tensor<4xf32> {{{result}}}) {{
        {NEGATE}\nreturn %y : tensor<4xf32> }} }}"""


def generic(argument, result):
    return f"""module {{ {GRID}
      "func.func"() <{{arg_attrs = [{{{argument}}}], res_attrs = [{{{result}}}], sym_name = "main",
          function_type = (tensor<4xf32>) -> tensor<4xf32>}}> ({{
        ^bb0(%x: tensor<4xf32>): {NEGATE}\nreturn %y : tensor<4xf32> }}) : () -> () }}"""


class Meshes(CommandTest):
    def test_a_region_takes_its_devices_from_its_mesh(self):
        inline = REGION.replace("<@grid,", '<mesh<["x"=2, "y"=2]>,')
        for backend in BACKENDS:
            for text in (REGION, inline):
                self.assertEqual(
                    self.hlorun("-", X, f"--backend={backend}", text=text).stdout, SUMS
                )

    def test_a_printed_region_runs_alike(self):
        for flags in ([], ["--no-passes"], ["--passes=op-expander,call-inliner"]):
            printed = self.hlorun("-", "--emit=hlo", *flags, text=REGION).stdout
            self.assertEqual(self.hlorun("-", X, text=printed).stdout, SUMS)

    def test_a_reference_is_cut_and_joined_as_its_signature_says(self):
        gspmd = 'mhlo.sharding = "{devices=[2,2]%s last_tile_dim_replicate}"'
        for along_x, along_y in [
            (SHARDY % "x", SHARDY % "y"),
            (gspmd % "0,1,2,3", gspmd % "0,2,1,3"),
        ]:
            for form in (pretty, generic):
                for result, status in ((along_x, 0), (along_y, 1)):
                    self.save("whole.mlir", form(along_x, result).encode())
                    done = self.hlorun(
                        "-", X, "--reference-module=whole.mlir", text=PIECE, status=status
                    )
                    self.assertNotIn("no sharding is stated", done.stdout + done.stderr)

    def test_a_token_is_not_cut(self):
        whole = pretty(SHARDY % "x", SHARDY % "x").replace("(%x:", "(%t: !stablehlo.token, %x:")
        self.save("whole.mlir", whole.encode())
        text = """HloModule piece, num_partitions=4,
                entry_computation_layout={(token[], f32[2])->f32[2]}
            e { t = token[] parameter(0)  ROOT y = f32[2] negate(f32[2] parameter(1)) }"""
        self.hlorun("-", "--reference-module=whole.mlir", text=text)
